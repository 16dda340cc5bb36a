# The single-threaded client. Debian's -dev packages of the two clients hold the same headers and exclude each other, so
# either will do, beside libzookeeper-st2.
find_library(ZOOKEEPER_ST_LIBRARY NAMES zookeeper_st libzookeeper_st.so.2 REQUIRED)
shunt_folder(COMMAND PACKAGES jansson LIBRARIES ${ZOOKEEPER_ST_LIBRARY})
