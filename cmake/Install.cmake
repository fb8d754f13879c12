# What `cmake --install` lays down: the shared library, the headers, the tool, the models, and the files by which CMake
# and pkg-config find them. All of it may be moved together.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

target_include_directories(corrie INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
install(TARGETS corrie EXPORT CorrieTargets)
install(TARGETS corrie_tool)
install(DIRECTORY include/corrie TYPE INCLUDE PATTERN mpi.h EXCLUDE)
install(DIRECTORY models DESTINATION ${CMAKE_INSTALL_DATADIR}/corrie)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/corrie)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Corrie)
install(EXPORT CorrieTargets NAMESPACE Corrie:: FILE CorrieTargets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(CorrieConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/CorrieConfig.cmake ${PROJECT_BINARY_DIR}/CorrieConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/corrie.pc.in corrie.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/corrie.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(CORRIE_WITH_MPI)
  install(TARGETS corrie_mpi EXPORT CorrieMpiTargets)
  install(TARGETS corrie_mpi_tool)
  install(FILES include/corrie/mpi.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/corrie)
  install(EXPORT CorrieMpiTargets NAMESPACE Corrie:: FILE CorrieMpiTargets.cmake DESTINATION ${package_folder})
  configure_file(cmake/corrie-mpi.pc.in corrie-mpi.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/corrie-mpi.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
