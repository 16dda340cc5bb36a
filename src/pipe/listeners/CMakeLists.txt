shunt_folder(COMMAND PACKAGES libevent openssl)
