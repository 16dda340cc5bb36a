shunt_folder(COMMAND LIBRARIES Threads::Threads)
