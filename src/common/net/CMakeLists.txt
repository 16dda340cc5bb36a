shunt_folder(COMMAND PACKAGES libcurl libevent libevent_openssl openssl LIBRARIES Threads::Threads ${CMAKE_DL_LIBS})
