cmake_minimum_required(VERSION 3.21)
project(consumer CXX)
find_package(HIP 6 MODULE REQUIRED)

# FindHIP takes a source for HIP only if it is marked so.
configure_file(../kernel.hip kernel.cpp COPYONLY)
set_source_files_properties("${PROJECT_BINARY_DIR}/kernel.cpp" PROPERTIES HIP_SOURCE_PROPERTY_FORMAT 1)
hip_add_executable(kernel "${PROJECT_BINARY_DIR}/kernel.cpp")
