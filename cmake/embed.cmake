# Compiles files into a folder's objects, as a list of shunt_asset (src/common/net/assets.h):
#
#   shunt_embed(SYMBOL FILE...)
#
# Call it after shunt_folder(). Each asset takes the last part of its file's path as its name.

if(NOT CMAKE_SCRIPT_MODE_FILE)
    function(shunt_embed symbol)
        set(output ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
        add_custom_command(
            OUTPUT ${output}
            COMMAND ${CMAKE_COMMAND} -Dsymbol=${symbol} "-Dfiles=${ARGN}" -Doutput=${output}
                    -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
            DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
            COMMENT "Embedding ${symbol}"
            VERBATIM)
        target_sources(${shunt_target} PRIVATE ${output})
    endfunction()
    return()
endif()

set(arrays "")
set(entries "")
foreach(file IN LISTS files)
    get_filename_component(name ${file} NAME)
    string(MAKE_C_IDENTIFIER ${name} array)
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    string(APPEND arrays "static const unsigned char ${array}[] = {${bytes}0};\n")
    string(APPEND entries "    {\"${name}\", ${array}, sizeof ${array} - 1},\n")
endforeach()
file(WRITE ${output} "#include \"common/net/assets.h\"\n${arrays}const shunt_asset ${symbol}[] = {\n${entries}    {0}};\n")
