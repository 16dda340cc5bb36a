add_executable(bench_serve EXCLUDE_FROM_ALL main.c rig.c)
target_link_libraries(bench_serve PRIVATE shunt_internals)
