shunt_folder(LIBRARY PACKAGES libisal)
