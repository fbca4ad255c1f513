find_package(OpenSSL 3 REQUIRED)
find_package(nlohmann_json REQUIRED)

velocity_folder(tls USES core/system LIBRARIES OpenSSL::SSL nlohmann_json::nlohmann_json)
