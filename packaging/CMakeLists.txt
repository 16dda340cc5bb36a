# What `cmake --install` and the Debian package hold.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS shunt)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/shunt)
set_target_properties(libshunt_shared PROPERTIES EXPORT_NAME shunt)
install(TARGETS libshunt_shared EXPORT shunt INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/shunt TYPE INCLUDE)
install(EXPORT shunt NAMESPACE shunt:: FILE shunt-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(shunt-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/shunt-config-version.cmake DESTINATION ${package_dir})

install(CODE "set(version ${PROJECT_VERSION})
              set(libdir \"${CMAKE_INSTALL_LIBDIR}\")
              set(includedir \"${CMAKE_INSTALL_INCLUDEDIR}\")
              include(\"${CMAKE_CURRENT_SOURCE_DIR}/install-pc.cmake\")")

# A program that links the command table prints these two, so they are made only where it can run.
add_executable(describe EXCLUDE_FROM_ALL describe.c)
target_link_libraries(describe PRIVATE shunt_internals)
if(NOT CMAKE_CROSSCOMPILING AND NOT SHUNT_SANITIZE)
    add_custom_command(
        OUTPUT shunt.1 shunt.bash
        COMMAND describe man > shunt.1
        COMMAND describe bash > shunt.bash
        DEPENDS describe)
    add_custom_target(manual ALL DEPENDS shunt.1 shunt.bash)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/shunt.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/shunt.bash RENAME shunt
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

# The pages keep their places, so that the links between them hold.
foreach(folder docs deploy examples)
    install(DIRECTORY ${PROJECT_SOURCE_DIR}/${folder} TYPE DOC USE_SOURCE_PERMISSIONS PATTERN CMakeLists.txt EXCLUDE)
endforeach()
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/SECURITY.md ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
file(GLOB units ${PROJECT_SOURCE_DIR}/deploy/*/*.service)
install(FILES ${units} DESTINATION lib/systemd/system)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The shunt project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "routing layer of a real-time data cluster")
set(CPACK_PACKAGE_DESCRIPTION "Follows an Apache Pinot cluster and routes its queries. Stores and forwards the
inserts of Apache IoTDB clients. Holds the command, libshunt and its headers.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
include(CPack)
