find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(NGHTTP2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

include(panel/page.cmake)
velocity_embed_panel()

velocity_folder(instances)
target_include_directories(velocity_instances PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
configure_file(jobs/php_binary.h.in php_binary.h @ONLY)
target_link_libraries(velocity_instances
  PUBLIC velocity_bpf velocity_core velocity_tls velocity_uring
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::NGHTTP2
    PkgConfig::SYSTEMD ZLIB::ZLIB)

add_executable(velocity main.cpp)
set_target_properties(velocity PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT VELOCITY_SANITIZE)
  find_package(mimalloc REQUIRED)
  # First, and kept though no symbol names it, so that its malloc is the one in use.
  target_link_libraries(velocity PRIVATE -Wl,--push-state,--no-as-needed mimalloc -Wl,--pop-state)
endif()
target_link_libraries(velocity PRIVATE velocity_instances)

# The program writes these from its own tables, so they are as new as it is.
add_custom_command(TARGET velocity POST_BUILD
  COMMAND velocity --generate=man > velocity.1
  COMMAND velocity --generate=bash > velocity.bash
  COMMAND velocity --generate=zsh > velocity.zsh
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
