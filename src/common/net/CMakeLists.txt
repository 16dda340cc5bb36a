shunt_folder(COMMAND PACKAGES libevent libevent_openssl openssl LIBRARIES Threads::Threads)
