shunt_folder(COMMAND PACKAGES jansson LIBRARIES zookeeper_mt)
# Selects the multi-threaded client's declarations in zookeeper.h.
target_compile_definitions(shunt_cluster PRIVATE THREADED)
