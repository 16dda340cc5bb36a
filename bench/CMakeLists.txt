# The programs that the benchmark scripts drive. They are built only when asked for by name.

file(GLOB programs CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS programs)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    target_link_libraries(${name} PRIVATE shunt_internals)
endforeach()

add_subdirectory(serve)
