find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)
find_package(tl-expected REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(BROTLI REQUIRED IMPORTED_TARGET libbrotlidec libbrotlienc)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)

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

velocity_folder(core)
include(${PROJECT_SOURCE_DIR}/cmake/presets.cmake)
velocity_embed_presets(velocity_core)
target_compile_definitions(velocity_core PUBLIC VELOCITY_VERSION="${PROJECT_VERSION}")
target_link_libraries(velocity_core
  PUBLIC fmt::fmt llhttp tl::expected
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::BROTLI PkgConfig::PCRE2 spdlog::spdlog
    ZLIB::ZLIB)
