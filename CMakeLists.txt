cmake_minimum_required(VERSION 3.18)
project(shunt VERSION 0.2.0 LANGUAGES C)

set(SHUNT_SANITIZE "" CACHE STRING "Sanitizers to build with, as given to -fsanitize=")
option(SHUNT_TESTS "Build the unit tests" OFF)
option(SHUNT_WERROR "Treat warnings as errors" ON)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Assertions guard our own invariants and stay on in every build.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")
set(CMAKE_C_FLAGS_DEBUG "-Og -g")
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
                    $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>
                    $<$<BOOL:${SHUNT_WERROR}>:-Werror>)
add_link_options(-Wl,--as-needed)
if(SHUNT_SANITIZE)
    add_compile_options(-fsanitize=${SHUNT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    # Clang's form of this check also refuses NULL + 0, the end of an empty array, which both compilers define.
    add_compile_options($<$<C_COMPILER_ID:Clang>:-fno-sanitize=pointer-overflow>)
    add_link_options(-fsanitize=${SHUNT_SANITIZE})
endif()
include_directories(include src)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
include(cmake/folders.cmake)
include(cmake/embed.cmake)

file(GLOB folder_lists CONFIGURE_DEPENDS src/*/CMakeLists.txt src/*/*/CMakeLists.txt)
foreach(list IN LISTS folder_lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
endforeach()
shunt_link_folders()
add_subdirectory(bench)
add_subdirectory(examples)
add_subdirectory(packaging)

if(SHUNT_TESTS)
    enable_testing()
    add_subdirectory(tests)
elseif(SHUNT_SANITIZE MATCHES "fuzzer")
    add_subdirectory(tests/fuzz)
endif()
