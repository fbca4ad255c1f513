# Only for scripts/fuzz. The ordinary build compiles the same sources into the unit tests.
foreach(name admin fields requests routing settings worker)
  file(CONFIGURE OUTPUT ${name}_entry.cpp @ONLY CONTENT [[
#include "@CMAKE_CURRENT_SOURCE_DIR@/targets.h"
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  velocity::fuzz::fuzz_@name@({bytes, size});
  return 0;
}
]])
  add_executable(fuzz-${name} ${name}.cpp ${CMAKE_CURRENT_BINARY_DIR}/${name}_entry.cpp)
  set_target_properties(fuzz-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(fuzz-${name} PRIVATE velocity_core)
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer,address,undefined)
endforeach()

find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)
foreach(name access bodies logins)
  target_sources(fuzz-admin PRIVATE ${PROJECT_SOURCE_DIR}/instances/admin/${name}.cpp)
endforeach()
target_include_directories(fuzz-admin PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(fuzz-admin PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto)

# Only what a connection needs, since all of `instances` takes minutes to instrument.
find_package(ZLIB REQUIRED)
pkg_check_modules(NGHTTP2 REQUIRED IMPORTED_TARGET libnghttp2)
foreach(folder exchange logs scoreboard transport)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/instances/${folder}/*.cpp)
  list(APPEND transport_sources ${sources})
endforeach()
add_library(fuzzed_transport STATIC ${transport_sources})
velocity_unit_per_directory(fuzzed_transport)
target_include_directories(fuzzed_transport PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(fuzzed_transport
  PUBLIC velocity_tls velocity_uring PRIVATE PkgConfig::NGHTTP2 ZLIB::ZLIB)
target_sources(fuzz-requests PRIVATE connection.cpp)
target_link_libraries(fuzz-requests PRIVATE fuzzed_transport)

file(GLOB pool_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/instances/pool/*.cpp)
add_library(fuzzed_pool STATIC ${pool_sources})
velocity_unit_per_directory(fuzzed_pool)
target_link_libraries(fuzzed_pool PUBLIC fuzzed_transport)
target_sources(fuzz-worker PRIVATE pool.cpp)
target_link_libraries(fuzz-worker PRIVATE fuzzed_pool)
