cmake_minimum_required(VERSION 3.25)
project(velocity VERSION 0.2.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Assertions stay on: they guard invariants, and cost nothing that a profile shows.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")

option(VELOCITY_TESTS "Build the tests and the micro-benchmarks" ON)
option(VELOCITY_SANITIZE "Build with AddressSanitizer and UBSan, and without mimalloc" OFF)
option(VELOCITY_FUZZ "Build nothing but the fuzz targets; needs clang" OFF)
option(CMAKE_UNITY_BUILD "Compile the sources of each directory as one unit" ON)

include(cmake/folders.cmake)
include(cmake/php.cmake)
find_package(PkgConfig REQUIRED)

if(VELOCITY_FUZZ)
  # For llhttp too: its branches guide the fuzzer through a request.
  add_compile_options(-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
endif()

add_subdirectory(core)
add_subdirectory(uring)
add_subdirectory(tls)
add_subdirectory(bpf)
add_subdirectory(instances)
add_subdirectory(php)
velocity_bind_to_php_series(velocity-php)
include(cmake/install.cmake)

if(VELOCITY_FUZZ)
  add_subdirectory(tests/fuzz)
elseif(VELOCITY_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
