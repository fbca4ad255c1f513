find_package(cereal REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(CRYPT REQUIRED IMPORTED_TARGET libxcrypt)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl>=7.85)
pkg_check_modules(HIREDIS REQUIRED IMPORTED_TARGET hiredis)
pkg_check_modules(NGHTTP2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

set(json nlohmann_json::nlohmann_json)

include(server/panel/page.cmake)
velocity_embed_panel()
configure_file(supervisor/jobs/php_binary.h.in php_binary.h @ONLY)

# What the supervisor and the instances have in common.
velocity_folder(instances/shared/scoreboard USES core/purge core/settings)
velocity_folder(instances/shared/logs USES core/system)
velocity_folder(instances/shared/config
  USES core/protocol instances/shared/scoreboard LIBRARIES cereal::cereal)
velocity_folder(instances/shared/report
  USES core/jobs instances/shared/scoreboard PUBLIC_LIBRARIES ${json})

# What root runs. None of it uses the server or core/codec, which read clients' bytes.
velocity_folder(instances/supervisor/process USES core/settings uring)
velocity_folder(instances/supervisor/files USES core/settings instances/shared/logs)
velocity_folder(instances/supervisor/users USES core/settings)
velocity_folder(instances/supervisor/keys
  USES instances/supervisor/files instances/supervisor/process instances/supervisor/users tls)
velocity_folder(instances/supervisor/certificates
  USES instances/shared/scoreboard instances/supervisor/keys LIBRARIES ${json})
velocity_folder(instances/supervisor/control
  USES instances/shared/report instances/supervisor/files uring)
velocity_folder(instances/supervisor/jobs
  USES core/jobs instances/shared/scoreboard instances/supervisor/process)
velocity_folder(instances/supervisor/sizing USES core/pool instances/shared/config)
velocity_folder(instances/supervisor/watch
  USES bpf instances/shared/scoreboard instances/supervisor/process)
velocity_folder(instances/supervisor/zygote
  USES core/generations instances/supervisor/files instances/supervisor/process
  LIBRARIES ZLIB::ZLIB)
velocity_folder(instances/supervisor/application
  USES instances/supervisor/jobs instances/supervisor/sizing instances/supervisor/users
    instances/supervisor/zygote)
velocity_folder(instances/supervisor/edge
  USES instances/supervisor/application instances/supervisor/keys)
velocity_folder(instances/supervisor/cluster
  USES instances/shared/config instances/supervisor/process LIBRARIES OpenSSL::Crypto)
velocity_folder(instances/supervisor/lifecycle
  USES instances/supervisor/certificates instances/supervisor/control instances/supervisor/edge
    instances/supervisor/cluster instances/supervisor/watch
  LIBRARIES PkgConfig::SYSTEMD)

# What an instance runs, without privileges.
velocity_folder(instances/server/exchange USES core/codec instances/shared/scoreboard uring)
velocity_folder(instances/server/passwords
  USES core/crypto instances/server/exchange LIBRARIES OpenSSL::Crypto PkgConfig::CRYPT)
velocity_folder(instances/server/logs
  USES instances/server/passwords instances/shared/config instances/shared/logs)
velocity_folder(instances/server/transport
  USES core/cache instances/server/logs tls PUBLIC_LIBRARIES PkgConfig::NGHTTP2)
velocity_folder(instances/server/compression USES instances/server/exchange LIBRARIES ZLIB::ZLIB)
velocity_folder(instances/server/cache USES core/cache instances/server/compression)
velocity_folder(instances/server/pool
  USES core/pool instances/server/exchange instances/shared/config)
velocity_folder(instances/server/push USES instances/server/exchange)
velocity_folder(instances/server/pusher USES core/pusher instances/server/push)
velocity_folder(instances/server/mercure
  USES instances/server/passwords instances/server/push LIBRARIES ${json} OpenSSL::Crypto)
velocity_folder(instances/server/proxy USES instances/server/exchange instances/shared/config)
velocity_folder(instances/server/site
  USES instances/server/cache instances/server/passwords instances/server/proxy
    instances/server/push
    instances/shared/config)
velocity_folder(instances/server/report USES instances/shared/config instances/shared/report)
velocity_folder(instances/server/panel USES core/base LIBRARIES OpenSSL::Crypto)
velocity_folder(instances/server/admin
  USES instances/server/panel instances/server/report instances/server/transport)
velocity_folder(instances/server/application
  USES instances/server/mercure instances/server/pool instances/server/pusher instances/server/site)
velocity_folder(instances/server/instance USES instances/server/admin instances/server/application)

# What speaks to a certificate authority. It is a program of its own, so that neither root nor an
# instance loads libcurl.
velocity_folder(instances/acme/conversation USES core/protocol tls PUBLIC_LIBRARIES ${json})
velocity_folder(instances/acme/process USES instances/acme/conversation LIBRARIES PkgConfig::CURL)
add_executable(velocity-acme acme/process/main.cpp)
set_target_properties(velocity-acme PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
velocity_use(velocity-acme PRIVATE instances/acme/process)

# What speaks to Redis, and through it to the other servers. It is a program of its own too.
velocity_folder(instances/cluster/protocol USES core/purge core/push)
velocity_folder(instances/cluster/process
  USES instances/cluster/protocol instances/shared/config tls uring
  LIBRARIES PkgConfig::HIREDIS PUBLIC_LIBRARIES OpenSSL::SSL)
add_executable(velocity-cluster cluster/process/main.cpp)
set_target_properties(velocity-cluster PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
velocity_use(velocity-cluster PRIVATE instances/cluster/process)

# The user's command.
velocity_folder(instances/cli/arguments USES core/settings LIBRARIES CLI11::CLI11)
velocity_folder(instances/cli/client USES instances/supervisor/control)
velocity_folder(instances/cli/trial
  USES instances/cli/client instances/supervisor/lifecycle instances/server/instance)
velocity_folder(instances/cli/doctor USES instances/cli/arguments instances/cli/trial)
velocity_folder(instances/cli/commands USES instances/cli/doctor)

add_executable(velocity main.cpp)
set_target_properties(velocity PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT VELOCITY_SANITIZE)
  find_package(mimalloc REQUIRED)
  # First, and kept though no symbol names it, so that its malloc is the one in use.
  target_link_libraries(velocity PRIVATE -Wl,--push-state,--no-as-needed mimalloc -Wl,--pop-state)
endif()
velocity_use(velocity PRIVATE instances/cli/commands)
add_dependencies(velocity velocity-acme velocity-cluster)

# The program writes these from its own tables, so they are as new as it is.
add_custom_command(TARGET velocity POST_BUILD
  COMMAND velocity --generate=man > velocity.1
  COMMAND velocity --generate=bash > velocity.bash
  COMMAND velocity --generate=zsh > velocity.zsh
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
