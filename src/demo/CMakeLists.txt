shunt_folder(COMMAND PACKAGES zlib)
