find_package(OpenSSL 3 REQUIRED)

velocity_folder(tls)
target_link_libraries(velocity_tls PUBLIC velocity_core PRIVATE OpenSSL::SSL)
