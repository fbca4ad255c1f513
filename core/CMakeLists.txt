find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(spdlog REQUIRED)
find_package(tl-expected REQUIRED)
find_package(ZLIB REQUIRED)
find_library(WSLAY_LIBRARY wslay REQUIRED)
pkg_check_modules(BROTLI REQUIRED IMPORTED_TARGET libbrotlidec libbrotlienc)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

# Debian 12 ships llhttp as C sources, in node-llhttp, and Debian 13 as a library.
find_path(LLHTTP_SOURCE_DIR llhttp.c PATHS /usr/share/llhttp)
if(LLHTTP_SOURCE_DIR)
  find_path(LLHTTP_INCLUDE_DIR llhttp.h PATHS /usr/share/include/llhttp REQUIRED)
  add_library(llhttp STATIC
    ${LLHTTP_SOURCE_DIR}/api.c ${LLHTTP_SOURCE_DIR}/http.c ${LLHTTP_SOURCE_DIR}/llhttp.c)
  set_target_properties(llhttp PROPERTIES UNITY_BUILD OFF)
  target_include_directories(llhttp SYSTEM PUBLIC ${LLHTTP_INCLUDE_DIR})
  target_compile_definitions(llhttp PUBLIC LLHTTP_STRICT_MODE=1)
else()
  pkg_check_modules(LIBLLHTTP REQUIRED IMPORTED_TARGET GLOBAL libllhttp>=9)
  add_library(llhttp ALIAS PkgConfig::LIBLLHTTP)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/presets.cmake)
velocity_embed_presets()

velocity_folder(core/base
  PUBLIC_LIBRARIES fmt::fmt tl::expected LIBRARIES PkgConfig::PCRE2 spdlog::spdlog)
target_compile_definitions(velocity_core_base PUBLIC VELOCITY_VERSION="${PROJECT_VERSION}")
velocity_folder(core/system USES core/base)
velocity_folder(core/crypto USES core/base LIBRARIES OpenSSL::Crypto)

velocity_folder(core/http USES core/base)
velocity_folder(core/compression
  USES core/http LIBRARIES PkgConfig::BROTLI PkgConfig::ZSTD ZLIB::ZLIB)
velocity_folder(core/codec USES core/compression PUBLIC_LIBRARIES llhttp)
velocity_folder(core/purge USES core/http)
velocity_folder(core/push USES core/http)
velocity_folder(core/cache USES core/purge)
velocity_folder(core/htaccess/parser USES core/http)
velocity_folder(core/htaccess/engine USES core/htaccess/parser)
velocity_folder(core/routing USES core/htaccess/engine core/push)
velocity_folder(core/pusher
  USES core/crypto core/routing
  LIBRARIES nlohmann_json::nlohmann_json OpenSSL::Crypto ${WSLAY_LIBRARY})

velocity_folder(core/settings USES core/routing core/system LIBRARIES nlohmann_json::nlohmann_json)
velocity_folder(core/jobs USES core/settings)

velocity_folder(core/protocol USES core/http core/system LIBRARIES nlohmann_json::nlohmann_json)
include(${PROJECT_SOURCE_DIR}/cmake/protocol_version.cmake)
velocity_add_protocol_version(velocity_core_protocol)
velocity_folder(core/generations USES core/protocol)
velocity_folder(core/pool USES core/protocol)
