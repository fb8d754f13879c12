A title                                                                 KEY
             2             1             1             0
psa                        3             3             5             0
(4I3)           (5I2)
  1  3  5  6
 1 2 2 3 3
