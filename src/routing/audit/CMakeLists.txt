shunt_folder(COMMAND PACKAGES libisal)
