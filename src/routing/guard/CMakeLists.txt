shunt_folder(COMMAND PACKAGES jansson)
