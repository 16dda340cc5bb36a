# One cmocka program for each <half>/unit/<folder>/test_<name>.c. Other .c files there and in support/ are helpers
# that any test may call. A test whose name ends in _threads is also built and run under ThreadSanitizer.

pkg_check_modules(cmocka REQUIRED QUIET IMPORTED_TARGET cmocka)
file(GLOB tests CONFIGURE_DEPENDS */unit/*/test_*.c)
file(GLOB helpers CONFIGURE_DEPENDS */unit/*/*.c support/*.c)
list(REMOVE_ITEM helpers ${tests})

add_library(test_helpers STATIC ${helpers})
target_include_directories(test_helpers PUBLIC .)
target_compile_definitions(test_helpers PUBLIC SHUNT_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_helpers PUBLIC shunt_internals PkgConfig::cmocka)
# For support/failing_malloc.h.
target_link_options(test_helpers PUBLIC -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--undefined=__wrap_malloc)

set(timeout 300)
if(CMAKE_CROSSCOMPILING)
    set(timeout 3000) # for an emulator
endif()
foreach(source IN LISTS tests)
    string(REGEX REPLACE ".*/(.*)/unit/(.*)/test_(.*)\\.c$" "\\1_\\2_\\3" name ${source})
    if(SHUNT_SANITIZE STREQUAL "thread" AND NOT name MATCHES "_threads$")
        continue()
    endif()
    add_executable(test_${name} ${source})
    target_link_libraries(test_${name} PRIVATE test_helpers)
    add_test(NAME ${name} COMMAND test_${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT ${timeout})
endforeach()

if(NOT SHUNT_SANITIZE STREQUAL "thread")
    add_subdirectory(fuzz)
endif()
