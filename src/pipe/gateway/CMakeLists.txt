shunt_folder(COMMAND PACKAGES jansson libevent openssl LIBRARIES Threads::Threads)
file(GLOB page CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/console/shared/* ${PROJECT_SOURCE_DIR}/console/pipe/*)
shunt_embed(shunt_gateway_assets ${page})
