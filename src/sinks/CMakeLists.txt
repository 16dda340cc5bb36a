shunt_folder(COMMAND PACKAGES rdkafka LIBRARIES m)
