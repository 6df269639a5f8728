import shapes;
