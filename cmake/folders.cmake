# Each folder under src/ is one object library, declared in its own CMakeLists.txt:
#
#   shunt_folder(LIBRARY|COMMAND [PACKAGES pkg-config-name...] [LIBRARIES linker-name...])
#
# LIBRARY folders make up libshunt. COMMAND folders are linked only into the command and the tests.

function(shunt_folder part)
    cmake_parse_arguments(arg "" "" "PACKAGES;LIBRARIES" ${ARGN})
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
    string(REPLACE / _ name ${name})
    set(shunt_target shunt_${name} PARENT_SCOPE)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
    add_library(shunt_${name} OBJECT ${sources})
    if(arg_PACKAGES)
        pkg_check_modules(${name}_packages REQUIRED QUIET IMPORTED_TARGET GLOBAL ${arg_PACKAGES})
        target_link_libraries(shunt_${name} PUBLIC PkgConfig::${name}_packages)
    endif()
    target_link_libraries(shunt_${name} PUBLIC ${arg_LIBRARIES})
    set_property(GLOBAL APPEND PROPERTY shunt_${part}_folders shunt_${name})
endfunction()

# Links the declared folders into libshunt.a, libshunt.so and the command.
function(shunt_link_folders)
    get_property(library GLOBAL PROPERTY shunt_LIBRARY_folders)
    get_property(command GLOBAL PROPERTY shunt_COMMAND_folders)

    add_library(libshunt_static STATIC)
    add_library(libshunt_shared SHARED)
    target_link_libraries(libshunt_static PRIVATE ${library})
    target_link_libraries(libshunt_shared PRIVATE ${library})
    set_target_properties(libshunt_static libshunt_shared PROPERTIES OUTPUT_NAME shunt)
    set_target_properties(libshunt_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
    if(NOT SHUNT_SANITIZE)
        target_link_options(libshunt_shared PRIVATE -Wl,--no-undefined)
    endif()

    add_library(shunt_internals INTERFACE)
    if(command)
        add_library(shunt_command STATIC src/commands.c)
        target_link_libraries(shunt_command PRIVATE ${command} libshunt_static)
        target_link_libraries(shunt_internals INTERFACE shunt_command)
        add_executable(shunt src/main.c)
        target_link_libraries(shunt PRIVATE shunt_internals)
    endif()
    target_link_libraries(shunt_internals INTERFACE libshunt_static Threads::Threads)
endfunction()
