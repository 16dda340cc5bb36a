# One program for each fuzz_<name>.c. Under libFuzzer it searches; in any other build it replays seeds/<name>.txt.

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
file(GLOB helpers CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM helpers ${targets} ${CMAKE_CURRENT_SOURCE_DIR}/mutator.c)

# libFuzzer brings a main() of its own, and the linker then leaves replay.c out.
add_library(fuzz_helpers STATIC ${helpers})
target_include_directories(fuzz_helpers PUBLIC ..)
target_link_libraries(fuzz_helpers PUBLIC shunt_internals)
add_library(fuzz_mutator OBJECT mutator.c)
target_include_directories(fuzz_mutator PRIVATE ..)

foreach(source IN LISTS targets)
    string(REGEX REPLACE ".*/fuzz_(.*)\\.c$" "\\1" name ${source})
    add_executable(fuzz_${name} ${source})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_helpers)
    if(SHUNT_SANITIZE MATCHES "fuzzer")
        target_link_libraries(fuzz_${name} PRIVATE fuzz_mutator)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name}.txt)
        set_tests_properties(fuzz_${name} PROPERTIES TIMEOUT 300)
    endif()
endforeach()

# These two have their own copy of the ZNRecord reader, with runs of 32 bytes and a window of 512.
file(GLOB helix CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/routing/helix/*.c
     ${PROJECT_SOURCE_DIR}/src/common/json/scanner.c)
add_library(small_helix OBJECT ${helix})
target_compile_definitions(small_helix PRIVATE SHUNT_HELIX_SHRINK=512)
target_link_libraries(small_helix PRIVATE PkgConfig::common_base_packages)
target_link_libraries(fuzz_delta PRIVATE small_helix)
target_link_libraries(fuzz_znrecord PRIVATE small_helix)
