"""Your own building: an array as here, or the path of a ROS map, an image or a folder of them."""

import numpy as np

import coverdrone

free = np.ones((50, 80), bool)  # 5 m by 8 m in cells of 0.1 m, row 0 south
free[:, 45] = False  # a wall
free[10:20, 45] = True  # its door
free[30:38, 12:28] = False  # a table
office = coverdrone.FloorPlan.from_free("office", free)

(score,) = coverdrone.evaluate("default", maps=office, rules="flight", whole_mission=True)
print(f"office: {score['coverage']['4x']:.0%} in {score['minutes']:.1f} minutes, {score['crashes']} crashes")
coverdrone.show("default", office, rules="flight", out="office.png")
