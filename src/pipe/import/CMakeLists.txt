shunt_folder(COMMAND)
