shunt_folder(COMMAND PACKAGES jansson libevent openssl LIBRARIES Threads::Threads)
