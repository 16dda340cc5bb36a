# Gives the linter the examples' flags. The tests build them as a user does, against an installation.

foreach(name route match)
    add_executable(example_${name} EXCLUDE_FROM_ALL ${name}.c)
    target_link_libraries(example_${name} PRIVATE libshunt_shared)
endforeach()
