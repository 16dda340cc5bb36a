shunt_folder(LIBRARY PACKAGES jansson)
