pkg_check_modules(liburing REQUIRED IMPORTED_TARGET liburing>=2.3)

velocity_folder(uring USES core/protocol LIBRARIES PkgConfig::liburing)
