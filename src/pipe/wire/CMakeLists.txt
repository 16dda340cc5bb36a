shunt_folder(COMMAND PACKAGES libisal liblz4 liblzma libzstd LIBRARIES snappy)
