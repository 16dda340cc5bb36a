shunt_folder(COMMAND PACKAGES jansson openssl rdkafka)
