shunt_folder(COMMAND PACKAGES jansson libevent)
file(GLOB page CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/console/shared/* ${PROJECT_SOURCE_DIR}/console/routing/*)
shunt_embed(shunt_console_assets ${page})
