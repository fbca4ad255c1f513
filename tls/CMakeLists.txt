find_package(OpenSSL 3 REQUIRED)
find_package(nlohmann_json REQUIRED)

velocity_folder(tls)
target_link_libraries(velocity_tls PUBLIC velocity_core PRIVATE OpenSSL::SSL nlohmann_json::nlohmann_json)
