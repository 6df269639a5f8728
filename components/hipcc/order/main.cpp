// hipcc compiles this as HIP. The check gives it the parts in three kinds of file.
extern "C" int in_archive(), in_object(), in_shared();

int main() { return in_archive() + in_object() + in_shared() != 3; }
