shunt_folder(COMMAND PACKAGES openssl)
