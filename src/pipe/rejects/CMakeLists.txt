shunt_folder(COMMAND PACKAGES jansson libzstd openssl)
