shunt_folder(COMMAND LIBRARIES m)
