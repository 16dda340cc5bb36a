shunt_folder(LIBRARY PACKAGES libisal liblz4 liblzma libzstd LIBRARIES snappy m)
