# Only for scripts/fuzz. The ordinary build compiles the same sources into the unit tests.
foreach(name acme admin cluster fields htaccess passwords proxy push pusher records requests responses routing settings worker)
  file(CONFIGURE OUTPUT ${name}_entry.cpp @ONLY CONTENT [[
#include "@CMAKE_CURRENT_SOURCE_DIR@/targets.h"
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  velocity::fuzz::fuzz_@name@({bytes, size});
  return 0;
}
]])
  add_executable(fuzz-${name} ${name}.cpp ${CMAKE_CURRENT_BINARY_DIR}/${name}_entry.cpp)
  set_target_properties(fuzz-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer,address,undefined)
endforeach()

# A target compiles only the folders that it names here, and those that they use.
velocity_use(fuzz-acme PRIVATE instances/acme/conversation)
velocity_use(fuzz-admin PRIVATE instances/server/admin)
velocity_use(fuzz-cluster PRIVATE instances/cluster/protocol)
velocity_use(fuzz-fields PRIVATE core/cache core/codec)
velocity_use(fuzz-htaccess PRIVATE core/codec core/routing)
velocity_use(fuzz-passwords PRIVATE instances/server/passwords)
velocity_use(fuzz-proxy PRIVATE core/codec)
velocity_use(fuzz-push PRIVATE instances/server/mercure tls)
velocity_use(fuzz-pusher PRIVATE core/pusher)
velocity_use(fuzz-records PRIVATE core/http tls)
target_sources(fuzz-requests PRIVATE connection.cpp)
velocity_use(fuzz-requests PRIVATE instances/server/transport)
velocity_use(fuzz-responses PRIVATE core/codec)
velocity_use(fuzz-routing PRIVATE core/codec core/settings)
velocity_use(fuzz-settings PRIVATE core/jobs)
target_sources(fuzz-worker PRIVATE pool.cpp)
velocity_use(fuzz-worker PRIVATE core/generations instances/server/pool)
