# Writes shunt.pc while installing. The prefix is not known before: `--prefix` and the package each bring their own.

get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
get_filename_component(pc "${libdir}/pkgconfig/shunt.pc" ABSOLUTE BASE_DIR "${prefix}")
foreach(dir libdir includedir)
    if(NOT IS_ABSOLUTE "${${dir}}")
        set(${dir} "\${prefix}/${${dir}}")
    endif()
endforeach()
string(REPLACE " " "\\ " prefix "${prefix}")
message(STATUS "Installing: $ENV{DESTDIR}${pc}")
configure_file("${CMAKE_CURRENT_LIST_DIR}/shunt.pc.in" "$ENV{DESTDIR}${pc}" @ONLY)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${pc}")
