pkg_check_modules(liburing REQUIRED IMPORTED_TARGET liburing>=2.3)

velocity_folder(uring)
target_link_libraries(velocity_uring PUBLIC velocity_core PRIVATE PkgConfig::liburing)
