shunt_folder(LIBRARY)
