# Gives `target` the function protocol_version(), from a hash of the files that define what the
# server's processes share. Editing one of them runs CMake again, and compiles only that function.
function(velocity_add_protocol_version target)
  set(root ${PROJECT_SOURCE_DIR})
  file(GLOB_RECURSE files CONFIGURE_DEPENDS
    ${root}/core/protocol/*.h ${root}/core/protocol/*.cpp
    ${root}/core/purge/*.h ${root}/core/purge/*.cpp
    ${root}/core/push/*.h ${root}/core/push/*.cpp
    ${root}/instances/shared/*.h ${root}/instances/shared/*.cpp
    ${root}/core/settings/*.h)
  list(APPEND files ${root}/core/routing/push_settings.h ${root}/core/routing/site.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})

  # Of their content alone, so that it is the same in any directory and for any PHP.
  set(hashes "")
  foreach(file IN LISTS files)
    file(SHA256 ${file} hash)
    string(APPEND hashes ${hash})
  endforeach()
  string(SHA256 hash ${hashes})
  string(SUBSTRING ${hash} 0 8 version)

  set(source ${CMAKE_CURRENT_BINARY_DIR}/protocol_version.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "core/protocol/version.h"

std::uint32_t velocity::protocol_version() { return 0x@version@U; }
]])
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
