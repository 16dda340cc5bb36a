# shunt's own ZooKeeper client cannot write, so the benchmark makes its znodes with the official one.
add_executable(bench_serve EXCLUDE_FROM_ALL main.c rig.c)
target_link_libraries(bench_serve PRIVATE shunt_internals -l:libzookeeper_st.so.2)
