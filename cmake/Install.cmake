# What `cmake --install` lays down: the shared library, the headers, the tool, the models, and the files by which CMake
# and pkg-config find them. All of it may be moved together.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

target_include_directories(corrie INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
install(TARGETS corrie EXPORT CorrieTargets)
install(TARGETS corrie_tool)
install(DIRECTORY include/corrie TYPE INCLUDE)
install(DIRECTORY models DESTINATION ${CMAKE_INSTALL_DATADIR}/corrie)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/corrie)

# The library's own dependencies are private to it, so the exported target is all that find_package() needs.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Corrie)
install(EXPORT CorrieTargets NAMESPACE Corrie:: FILE CorrieTargets.cmake DESTINATION ${package_folder})
file(CONFIGURE OUTPUT CorrieConfig.cmake CONTENT "include(\"\${CMAKE_CURRENT_LIST_DIR}/CorrieTargets.cmake\")\n" @ONLY)
write_basic_package_version_file(CorrieConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/CorrieConfig.cmake ${PROJECT_BINARY_DIR}/CorrieConfigVersion.cmake
        DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/corrie.pc.in corrie.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/corrie.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
