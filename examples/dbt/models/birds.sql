FROM '../data/penguins.csv'
